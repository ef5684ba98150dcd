import pytest
from support import execute

ROWS = """INSERT INTO tickets (id, body, team, confirmed) VALUES
    (1, 'card lost', 'cards', true), (2, 'parcel late', 'delivery', true),
    (3, 'card stolen', 'cards', false), (4, 'my parcel', NULL, true), (5, NULL, 'cards', true)"""


@pytest.fixture
def tickets(db):
    columns = "id integer PRIMARY KEY, body text, team text, confirmed boolean, guess text"
    execute(db, f"CREATE TABLE tickets ({columns}, sureness float)", ROWS)
