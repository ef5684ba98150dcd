import pytest
from sqlalchemy.orm import Session
from tracked_app import ticket_class

import sqlnb


@pytest.fixture
def Ticket(engine):
    Ticket = ticket_class()
    Ticket.metadata.create_all(engine)
    sqlnb.upgrade(engine)
    return Ticket


@pytest.fixture
def session(engine):
    with Session(engine) as session:
        yield session
