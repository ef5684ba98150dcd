from alembic import context
from tickets import Base, open_database

import sqlnb

engine = open_database()
with engine.connect() as connection:
    context.configure(
        connection=connection,
        target_metadata=Base.metadata,
        include_name=sqlnb.include_name,  # or autogenerate would drop sqlnb's tables
        transaction_per_migration=True,  # so that each one's locks are soon released
    )
    context.run_migrations()
engine.dispose()
