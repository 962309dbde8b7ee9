"""Naming, ordering and choosing modes on the import screen."""

from playwright.sync_api import expect

from tests.data.test_role_menus import FILES


def role_menu(analyst, title, column):
    heads = analyst.page.get_by_role("region", name=title).locator("th")
    return heads.filter(has=analyst.page.get_by_text(column, exact=True)).locator("button").first


def set_role(analyst, title, column, role):
    role_menu(analyst, title, column).click()
    analyst.page.get_by_role("option", name=role, exact=True).click()
    analyst.settle()


def test_modes_are_renamed_and_moved_and_none_is_lost(visit, server, shared_data):
    analyst = visit(server, viewport={"width": 1366, "height": 768})
    analyst.open().upload(shared_data / "l1000_plate" / "test_l1000.gct")
    outcome = analyst.page.locator("#outcome")
    analyst.choose("Replicates", "Mean")
    analyst.type("Name of pert_iname", "drug")
    expect(outcome).to_contain_text("978 × 60 × 7gene × drug × pert_idose")
    analyst.press("Move drug earlier")
    expect(outcome).to_contain_text("60 × 978 × 7drug × gene × pert_idose")
    analyst.type("Name of pert_idose", "pert_dose")
    expect(analyst.notice).to_contain_text("an annotation of 'pert_idose' has that name")
    analyst.type("Name of pert_idose", "dose")
    expect(outcome).to_contain_text("drug × gene × dose")
    set_role(analyst, "Sample metadata", "pert_idose", "Unused")
    expect(outcome).to_contain_text("60 × 978drug × gene")


def test_columns_that_share_a_name_have_a_menu_each(analyst, tmp_path):
    for name, text in zip(("data.csv", "sheet.csv"), FILES["rows called sample"], strict=True):
        (tmp_path / name).write_text(text)
    analyst.open().upload(tmp_path / "data.csv")
    analyst.upload(tmp_path / "sheet.csv", "Add a sample sheet")
    outcome = analyst.page.locator("#outcome")
    expect(outcome).to_contain_text("3 × 2 × 2sample × drug × dose")
    expect(role_menu(analyst, "sheet.csv", "sample")).to_have_text("Sample names")
    set_role(analyst, "sheet.csv", "sample", "Mode")
    expect(outcome).to_contain_text("sample × drug × dose × sample (2)")
    set_role(analyst, "sheet.csv", "sample", "Sample names")
    expect(outcome.locator(".size")).to_have_text("3 × 2 × 2")
    expect(role_menu(analyst, "data.csv", "sample")).to_have_text("Mode")
    set_role(analyst, "data.csv", "sample", "Annotation")
    expect(analyst.notice).to_contain_text("'sample' cannot be an annotation")


def test_one_of_many_columns_with_one_name_is_left_out(analyst, shared_data):
    analyst.open().upload(shared_data / "lung200" / "lung200.derived.csv")
    expect(analyst.page.locator("#outcome .size")).to_have_text("200 × 56")
    set_role(analyst, "lung200.derived.csv", "Carcinoid (3)", "Unused")
    expect(analyst.page.locator("#outcome .size")).to_have_text("200 × 55")
    set_role(analyst, "lung200.derived.csv", "Carcinoid (3)", "Value")
    expect(analyst.page.locator("#outcome .size")).to_have_text("200 × 56")
