import uuid

from django.db import models

import sqlnb.django


class Tag(models.Model):
    name = models.TextField()


class Open(models.Manager):
    def get_queryset(self):
        return super().get_queryset().filter(is_closed=False)


class Ticket(models.Model):
    body = models.TextField(default="late parcel")
    team = models.TextField(null=True)
    is_closed = models.BooleanField(default=False)
    tags = models.ManyToManyField(Tag)

    objects = Open()


class Urgent(Ticket):
    class Meta:
        proxy = True


class Payment(models.Model):
    """Has no triggers, and is tracked before the apps are ready."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    payee = models.TextField(default="shell")
    amount = models.DecimalField(max_digits=6, decimal_places=2, default="12.50")
    paid = models.DateTimeField(auto_now_add=True)
    kind = models.ForeignKey(Tag, null=True, on_delete=models.SET_NULL)
    owner = models.TextField(default="a")


COLUMNS = {"text": ["payee", "amount"], "fields": ["amount", "paid"], "date": "paid"}
payments = sqlnb.django.track(Payment, model=lambda p: p.owner, label="kind_id", **COLUMNS)
kinds = sqlnb.django.track(Payment, model="kinds", text="payee", label="kind.name")
