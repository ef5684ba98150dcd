from django.db import migrations

import sqlnb


def install(apps, schema_editor):
    sqlnb.upgrade(schema_editor.connection)
    sqlnb.add_triggers(schema_editor.connection, "desk_ticket")


class Migration(migrations.Migration):
    dependencies = (("desk", "0001_initial"),)
    operations = (migrations.RunPython(install),)
