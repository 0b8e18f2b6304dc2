"""The schema. A change here needs a migration, and the next `FORMAT_VERSION`."""

import sqlalchemy as sa

# The newest migration's revision.
FORMAT_VERSION = 2
# The prefix lets the store share a database with another application.
VERSION_TABLE = "handcue_format"

metadata = sa.MetaData()

# One row, whose number rises with each change to the store.
clock = sa.Table("handcue_clock", metadata, sa.Column("revision", sa.BigInteger, nullable=False))

sets = sa.Table(
    "handcue_sets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("include", sa.JSON, nullable=False),
)

examples = sa.Table(
    "handcue_examples",
    metadata,
    sa.Column("serial", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("set_name", sa.Text, sa.ForeignKey(sets.c.name), nullable=False, index=True),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("source", sa.JSON, nullable=False),
    sa.Column("n_frames", sa.Integer, nullable=False),
    sa.Column("packed", sa.LargeBinary, nullable=False),
)

# What has been fitted on a set, for each model that it is used with. It can always be made again.
heads = sa.Table(
    "handcue_heads",
    metadata,
    sa.Column("set_name", sa.Text, sa.ForeignKey(sets.c.name), primary_key=True),
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("examples", sa.Text, nullable=False),
    sa.Column("weights", sa.LargeBinary, nullable=False),
)
