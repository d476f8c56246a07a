"""Source that reads the environment as it is imported."""

import os

import pytest


def test_each_call_sees_its_own_environment_in_every_module(load):
    skill = load(
        """
        from settings import REGION
        def where(region: str = REGION, limit: int = 3):
            return [REGION, region]
        """,
        settings="import os, dotenv\ndotenv.load_dotenv()\nREGION = os.getenv('REGION', 'us')",
    )
    assert "settings.py:3: the import reads REGION" in skill.warnings
    assert [it.get("default") for it in skill.properties("where").values()] == [None, 3]
    assert skill("where") == ["us", "us"]
    os.environ["REGION"] = "eu"
    assert skill("where") == ["eu", "eu"]


@pytest.mark.parametrize(
    "source",
    [
        "KEY = os.environ['APP_KEY']",
        "KEY = os.getenv('APP_KEY')\nif not KEY: sys.exit(1)",
        "KEY = os.getenv('APP_KEY', '')\nint(os.getenv('PORT', '80'))\nassert KEY",
        "os.environ['COPY'] = os.getenv('APP_KEY')\nKEY = os.environ['COPY']",
        "from pydantic_settings import BaseSettings\n"
        "class S(BaseSettings, env_prefix='app_'): key: str\nKEY = S().key",
    ],
)
def test_a_variable_that_the_import_demands_is_made_up_only_for_the_build(load, source):
    skill = load(f"import os, sys\n{source}\ndef key(): return KEY")
    assert "APP_KEY" in skill.warnings
    assert not os.environ.keys() & {"APP_KEY", "COPY"}
    with pytest.raises(BaseException, match="Not set: APP_KEY"):
        skill("key")
    os.environ["APP_KEY"] = "real"
    assert skill("key") == "real"


def test_a_value_that_must_have_some_form_can_be_given_for_the_build(load):
    server = "import os\nKEY = os.environ['KEY']\nassert KEY[:3] == 'sk-'\ndef key(): return KEY"
    offer = "from skillhost import tools_from\ntools_from('server')"
    with pytest.raises(AssertionError, match="made up KEY"):
        load(offer, server=server)
    skill = load(f"import os\nos.environ.setdefault('KEY', 'sk-')\n{offer}", server=server)
    assert "KEY" not in os.environ
    os.environ["KEY"] = "sk-real"
    assert skill("key") == "sk-real"


def test_an_import_that_reads_nothing_runs_once(load):
    skill = load("import uuid, httpx\nID = uuid.uuid4()\nhttpx.Client()\ndef f(): 'F.'; return ID")
    os.environ["OTHER"] = "1"
    assert (skill.warnings, skill("f")) == ("", skill("f"))


def test_a_fault_that_no_variable_cures_is_reported(load):
    with pytest.raises(ZeroDivisionError):
        load("import os\nos.getenv('A')\n1 / 0")


HANDLER = "import os\nfrom skillhost import skill\nA = {}\n@skill\ndef run(c, p): return A"


def test_one_handler_keeps_its_frozen_value_and_its_warning(load):
    skill = load(HANDLER.format("os.getenv('A')"))
    os.environ["A"] = "1"
    assert skill("any") is None
    assert "handler.py:3: A is read at import" in skill.warnings


def test_and_gets_no_made_up_value(load):
    with pytest.raises(KeyError):
        load(HANDLER.format("os.environ['A']"))
