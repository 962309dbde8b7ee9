import pytest

from cocluster.data.formats import open_file
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits


@pytest.fixture(scope="session")
def opened():
    def open_with(path, **settings):
        limits = Limits(**{key: settings.pop(key) for key in list(settings) if key.startswith("max_")})
        return open_file(path, ReadOptions.of(**settings), limits)

    return open_with


@pytest.fixture(scope="session")
def refused(opened):
    def check(path, cause, **settings):
        with pytest.raises(InputError, match=cause) as caught:
            opened(path, **settings)
        assert path.name in str(caught.value)
        assert str(path.parent) not in str(caught.value)

    return check
