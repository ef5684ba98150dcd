# ruff: noqa: RUF012
import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("payee", models.TextField(default="shell")),
                ("amount", models.DecimalField(decimal_places=2, default="12.50", max_digits=6)),
                ("paid", models.DateTimeField(auto_now_add=True)),
                ("owner", models.TextField(default="a")),
                (
                    "kind",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, to="desk.tag"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("body", models.TextField(default="late parcel")),
                ("team", models.TextField(null=True)),
                ("is_closed", models.BooleanField(default=False)),
                ("tags", models.ManyToManyField(to="desk.tag")),
            ],
        ),
        migrations.CreateModel(
            name="Urgent",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("desk.ticket",),
        ),
    ]
