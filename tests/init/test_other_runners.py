"""Projects whose tests are run by Django or unittest, and which have no pytest."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.configs import load_config
from tests.support.repos import perfwatch

SETTINGS = {
    "INSTALLED_APPS": ["shop"],
    "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "live.db"}},
}
MODULE = "".join(f"{name} = {value!r}\n" for name, value in SETTINGS.items())
MANAGE = "os.environ.setdefault(\n    'DJANGO_SETTINGS_MODULE', '{}'\n)"
RUNTESTS = f"""
    import django
    from django.conf import settings
    settings.configure(**{SETTINGS!r})
    django.setup()
    raise SystemExit("it went on to run the tests")
"""
MODELS = """
    import time
    from django.db import models
    class Item(models.Model):
        def price(self):
            time.sleep({})
"""
TESTS = """
    from django.test import TestCase
    from shop.models import Item
    class Items(TestCase):
        def test_price(self):
            Item.objects.create().price()
"""
NAMES = ("-o", "python_files=test*.py *_test.py")


def configured(repo, files):
    repo.write(files)
    assert perfwatch("init", cwd=repo.root).status == 0
    return load_config(repo.root / "perfwatch.yml")


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        (
            {
                "tox.ini": "[testenv]\ncommands = django-admin test --settings=tests.own",
                "tests/own.py": "",
                "tests/tests.py": TESTS,
                "sample/manage.py": MANAGE.format("settings"),
                "sample/settings.py": MODULE,
            },
            ("tests", "--ds=tests.own", *NAMES),
        ),
        (
            {
                "manage.py": MANAGE.format("config.settings.local"),
                "config/settings/local.py": "",
                "config/settings/test.py": "",
            },
            ("tests", "--ds=config.settings.test"),
        ),
        ({"tests/settings.py": MODULE}, ("tests", "--ds=tests.settings")),
        ({"tests/settings.py": MODULE, "conftest.py": "settings.configure()"}, ("tests",)),
        (
            {"tests/settings.py": MODULE, "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = a"},
            ("tests",),
        ),
    ],
)
def test_the_settings_of_the_tests_are_named_unless_pytest_knows_them(repo, files, arguments):
    config = configured(repo, files | {"tests/test_a.py": TESTS})
    assert config.benchmarks["tests"].pytest == arguments


def test_apps_are_found_though_their_tests_have_a_base_of_their_own(repo):
    own = "from base import Base\nclass Items(Base):\n    def test_price(self): pass"
    files = {"manage.py": MANAGE.format("settings"), "settings.py": MODULE}
    for app in ("blog", "apps/pay"):
        files |= {f"{app}/__init__.py": "", f"{app}/tests.py": own}
    arguments = configured(repo, files).benchmarks["tests"].pytest
    assert arguments == ("apps/pay/tests.py", "blog/tests.py", "--ds=settings", *NAMES)


def test_tests_inside_the_package_are_taken_and_the_others_named(repo):
    places = ("src/lib/tests", "tests", "tools")
    repo.write({f"{each}/test_a.py": "def test_a(): pass" for each in places})
    repo.write({"src/lib/__init__.py": ""})
    assert "Left out the tests in tools/test_a.py" in perfwatch("init", cwd=repo.root).text
    assert load_config(repo.root / "perfwatch.yml").benchmarks["tests"].pytest == places[:2]


@pytest.fixture
def without_pytest(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    for name in ("django", "asgiref", "sqlparse"):
        (packages / name).symlink_to(os.path.dirname(find_spec(name).origin))
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin{os.pathsep}{os.environ['PATH']}")


@pytest.mark.slow
@pytest.mark.usefixtures("without_pytest")
@pytest.mark.parametrize(
    ("top", "files"),
    [
        ("site/", {"site/manage.py": MANAGE.format("settings"), "site/settings.py": MODULE}),
        ("", {"runtests.py": RUNTESTS}),
    ],
)
def test_django_is_gated_with_nothing_edited(repo, top, files):
    models = f"{top}shop/models.py"
    app = {f"{top}shop/__init__.py": "", f"{top}shop/tests.py": TESTS, models: MODELS.format(0)}
    configured(repo, files | app)
    repo.commit({})
    repo.write({models: MODELS.format(0.02)})
    outcome = repo.check("--explain", "false", "--grow", "false", "--alpha", 0.5)
    regressed = [each["name"] for each in outcome.cases if each["verdict"] == "regressed"]
    assert outcome.status == 1, outcome.text
    assert f"tests/{top}shop/tests.py::Items::test_price" in regressed
