"""The project's own tests, which Django's runner runs."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

from asgiref.sync import async_to_sync
from django.apps import apps
from django.db import IntegrityError, connection, connections, transaction
from django.db.models import F, Value
from django.db.models.functions import Concat
from django.test import TestCase, TransactionTestCase, skipUnlessDBFeature

import sqlnb
import sqlnb.django
from desk.models import COLUMNS, Payment, Tag, Ticket, Urgent, kinds, payments

desk = apps.get_app_config("desk")


def labels(model="teams", using="default"):
    return sqlnb.Classifier(connections[using], model).labels()


def run(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


class Following:
    databases = frozenset({"default", "other"})

    def setUp(self):
        self.enterContext(self.assertNoLogs("sqlnb"))

    def test_saves_and_deletes(self):
        ticket = Ticket.objects.create(team="post")
        assert labels() == {"post": 1}
        ticket.team, ticket.is_closed = Concat(F("team"), Value("al")), True
        ticket.save()
        assert labels() == {"postal": 1}
        pickle.dumps(ticket)
        Urgent.objects.create(team="urgent")
        async_to_sync(ticket.adelete)()
        assert labels() == {"urgent": 1}

    def test_atomic_and_savepoints(self):
        with suppress(KeyError), transaction.atomic():
            Ticket.objects.create(team="rolled back")
            raise KeyError
        with transaction.atomic():
            kept = Ticket.objects.create(team="kept")
            with suppress(KeyError), transaction.atomic():
                Ticket.objects.create(team="rolled back")
                kept.delete()
                raise KeyError
        assert (labels(), run("SELECT * FROM sqlnb_pending")) == ({"kept": 1}, [])

    def test_bulk_writes_and_raw_sql(self):
        tickets = Ticket.objects.bulk_create(Ticket(team=team) for team in "aabc")
        assert labels() == {"a": 2, "b": 1, "c": 1}
        tickets[0].team = "b"
        Ticket.objects.bulk_update(tickets, ["team"])
        assert labels() == {"a": 1, "b": 2, "c": 1}
        assert Ticket.objects.filter(team="b").update(team="d") == 2
        assert labels() == {"a": 1, "c": 1, "d": 2}
        Ticket.objects.filter(team="d").delete()
        assert labels() == {"a": 1, "c": 1}
        run("DELETE FROM desk_ticket WHERE team = 'a'")
        assert labels() == {"c": 1}
        with connection.cursor() as cursor:
            cursor.execute("UPDATE desk_ticket SET team = 'e' RETURNING team")
            assert (cursor.fetchall(), labels()) == ([("e",)], {"e": 1})
            cursor.execute("SELECT 1")
            assert cursor.fetchone() == (1,)

    def test_a_bulk_write_after_a_failed_save(self):
        ticket = Ticket.objects.create(team="post")
        with self.assertRaises(IntegrityError), transaction.atomic():
            Ticket.objects.create(id=ticket.id)
        Ticket.objects.update(team="cards")
        assert labels() == {"cards": 1}

    def test_tags(self):
        first, second = Ticket.objects.create(), Ticket.objects.create()
        a, b = Tag.objects.create(name="a"), Tag.objects.create(name="b")
        for change, expected in [
            (lambda: first.tags.set([a, b]), {"a": 1, "b": 1}),
            (lambda: a.ticket_set.add(second), {"a": 2, "b": 1}),
            (lambda: Tag(id=a.id, name="c").save(), {"b": 1, "c": 2}),
            (a.ticket_set.clear, {"b": 1}),
            (b.delete, {}),
        ]:
            change()
            assert labels("tags") == expected
        assert desk.tags.sync().unchanged == 2

    def test_a_model_for_each_owner_and_a_related_label(self):
        kind = Tag.objects.create(name="fuel")
        payment, _ = Payment.objects.create(kind=kind), Payment.objects.create(kind=kind)
        done = sqlnb.Classifier(connection, "a").sync("desk_payment", label="kind_id", **COLUMNS)
        assert done == payments.sync() == kinds.sync() == sqlnb.Synced(0, 2, 0, 0)
        payment.owner = "b"
        payment.save()
        assert labels("a") == labels("b") == {str(kind.id): 1}
        assert labels("kinds") == {"fuel": 2}
        kind.delete()
        assert labels("a") == labels("b") == labels("kinds") == {}

    def test_each_database_has_its_own_model(self):
        with transaction.atomic(using="other"):
            other = Ticket.objects.using("other").create(team="other")
            Ticket.objects.using("other").create(team="cards", body="lost card")
        assert (labels(), labels(using="other")) == ({}, {"cards": 1, "other": 1})
        assert desk.teams.classify(other).label == "other"
        assert desk.teams.classify(Ticket(body="card"), using="other").label == "cards"
        assert desk.teams.classify(Ticket(body="card")).reason == "untrained"

    def test_wrong_names_are_refused_at_once(self):
        for cls, label, message in [
            (Ticket, "nope", "no attribute"),
            (Ticket, "tags", "tags.name"),
            (Payment, "kind", "kind.name"),
            (dict, "team", "Django model"),
        ]:
            with self.assertRaisesMessage(sqlnb.InputError, message):
                sqlnb.django.track(cls, text="pk", label=label)


class InATestCase(Following, TestCase):
    pass


class Committing(Following, TransactionTestCase):
    def tearDown(self):
        for alias in self.databases:
            for model in sqlnb.models(connections[alias]):
                sqlnb.Classifier(connections[alias], model.name).drop()

    def test_missing_tables_fail_no_write(self):
        run("ALTER TABLE sqlnb_pending RENAME TO away")
        with self.assertLogs("sqlnb") as logged, transaction.atomic():
            Ticket.objects.create(team="post")
        run("ALTER TABLE away RENAME TO sqlnb_pending")
        assert "sync the table" in logged.output[0]
        assert desk.teams.sync().learned == 1

    def test_transactions_that_are_managed_by_hand(self):
        transaction.set_autocommit(False)
        Ticket.objects.create(team="post")
        Ticket.objects.bulk_create([Ticket(team="bulk")])
        transaction.commit()
        transaction.set_autocommit(True)
        assert labels() == {"bulk": 1, "post": 1}

    @skipUnlessDBFeature("has_select_for_update")
    def test_a_value_that_the_database_computes_under_serializable(self):
        sqlnb.django.track(Tag, model="names", text="name", label="name")
        with transaction.atomic():
            run("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
            Tag.objects.create(name=Concat(Value("post"), Value("al")))
        assert labels("names") == {"postal": 1}

    @skipUnlessDBFeature("has_select_for_update")
    def test_the_holder_of_the_lock_learns_what_came_meanwhile(self):
        def save():
            Ticket.objects.create(team="meanwhile")
            connection.close()

        with transaction.atomic(), ThreadPoolExecutor(1) as thread:
            sqlnb.Classifier(connection, "teams").train("x", "by hand")
            thread.submit(save).result(30)
        assert labels() == {"by hand": 1, "meanwhile": 1}

    @skipUnlessDBFeature("has_select_for_update")
    def test_overlapping_serializable_transactions(self):
        together, tag = Barrier(3), Tag.objects.create(name="fuel")

        def write(_):
            with transaction.atomic():
                run("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
                for _ in range(2):
                    Payment.objects.create(kind=tag)
                    Ticket.objects.create(team="post")
                    together.wait(30)
            connection.close()

        with ThreadPoolExecutor(3) as threads:
            list(threads.map(write, range(3)))
        assert (labels(), labels("kinds")) == ({"post": 6}, {"fuel": 6})
