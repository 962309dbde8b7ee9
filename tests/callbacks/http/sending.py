"""The requests by which the page uploads a file."""


def announce(browser, name, size, **options):
    return browser.post("/uploads", json={"name": name, "size": size}, **options)


def upload(browser, name, content):
    """Return the answer to the last request, or to the one that was refused."""
    answer = announce(browser, name, len(content)).json
    if "problem" in answer:
        return answer
    for at in range(answer["received"], len(content), answer["piece"]):
        browser.put(f"/{answer['address']}/{at}", data=content[at : at + answer["piece"]])
    return browser.post(f"/{answer['address']}").json
