#!/bin/sh
# Gets Chromium for the browser tests if there is none: Debian's package where that can be installed, else Playwright's.
# If neither works, the tests say so and are skipped; in CI they fail.
[ -n "$CHROMIUM" ] || command -v chromium || command -v chromium-browser || command -v google-chrome && exit 0
[ "$(id -u)" = 0 ] || as_root="sudo -n"
if command -v apt-get >/dev/null && $as_root apt-get update -qq; then
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null && exit 0
fi
.venv/bin/playwright install chromium || echo "WARNING: no Chromium, so the browser tests cannot run." >&2
