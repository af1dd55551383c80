import pytest

pytest.register_assert_rewrite("harness")

from harness import Home  # noqa: E402


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    yield home
    home.close()
