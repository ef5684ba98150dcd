"""`db` is the URL of an empty database; a test that takes it runs on SQLite and on Postgres."""

import os
import uuid

import hypothesis
import pytest
import sqlalchemy as sa
from servers import postgres_server, unavailable
from support import BASE, engine_of

import sqlnb
from sqlnb.text.tokenizers import TOKENIZERS

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in ("SQLNB_DB", "SQLNB_MODEL", "SQLNB_SCHEMA", "SQLNB_TABLE_DB"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def semantic_model():
    """For a test that needs the model of the tokenizer `semantic`, which comes from the hub."""
    try:
        TOKENIZERS["semantic"].tokens("hello")
    except sqlnb.InputError as error:
        unavailable(str(error))


@pytest.fixture(autouse=True)
def _model_for_a_semantic_parameter(request):
    if "semantic" in request.node.name.partition("[")[2]:
        request.getfixturevalue("semantic_model")


@pytest.fixture(scope="session")
def server():
    if url := os.environ.get("SQLNB_TEST_POSTGRES"):
        yield url
    else:
        with postgres_server() as url:
            yield url


@pytest.fixture
def postgres(server):
    name = f"sqlnb_test_{uuid.uuid4().hex}"
    with engine_of(server, isolation_level="AUTOCOMMIT").connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        yield sa.make_url(server).set(database=name).render_as_string(hide_password=False)
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path / 'test.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def db(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def engine(db):
    """An app's own engine, with the driver's default settings."""
    return engine_of(db)


@pytest.fixture
def nb(db):
    with sqlnb.Classifier(db) as classifier:
        yield classifier


@pytest.fixture
def base(nb):
    nb.train_many(BASE)
    return nb
