"""Two databases: those of the URLs in DESK_DATABASES."""

import os

import sqlalchemy as sa


def database(url):
    return {
        "ENGINE": f"django.db.backends.{'sqlite3' if url.drivername == 'sqlite' else 'postgresql'}",
        "NAME": url.database,
        "USER": url.username,
        "PASSWORD": url.password,
        "HOST": url.host,
        "PORT": url.port,
        "TEST": {"NAME": url.database},
    }


default, other = map(sa.make_url, os.environ["DESK_DATABASES"].split("\n"))
DATABASES = {"default": database(default), "other": database(other)}
INSTALLED_APPS = ["desk"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
SECRET_KEY = "only for tests"
USE_TZ = True
