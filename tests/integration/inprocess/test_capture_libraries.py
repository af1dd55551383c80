"""The models of real libraries, and their lazy objects."""

import attrs
import django
import numpy
import pydantic
import pytest
import sqlalchemy
from django.conf import settings
from django.db import connection, models
from django.test.utils import CaptureQueriesContext
from django.utils.functional import SimpleLazyObject
from sqlalchemy import orm

from frametap import capture, first_mismatch


def test_pydantic():
    class User(pydantic.BaseModel, extra="allow"):
        id: int
        hint: pydantic.SecretStr
        password: str
        _note: str = "private"

    user = User(id=1, hint="maiden name", password="hunter2", more=2)
    assert capture(user=user).values == {
        "user.id": 1,
        "user.hint": "<SecretStr, redacted: type>",
        "user.password": "<str, redacted: name>",
        "user.more": 2,
        "user._note": "private",
    }
    revealed = user.hint.get_secret_value()
    assert capture(copy=revealed, user=user).entries["copy"].redacted == "copy"


@pytest.mark.parametrize("slots", [True, False])
def test_attrs(slots):
    item = attrs.make_class("Item", ["sku", "api_key"], slots=slots, frozen=True)("A", "k-123")
    assert capture(item=item).values == {"item.sku": "A", "item.api_key": "<str, redacted: name>"}


def test_numpy():
    assert capture(a=numpy.zeros((2, 3), "float32")).values == {
        "a.shape[0]": 2,
        "a.shape[1]": 3,
        "a.dtype": "float32",
    }
    scalars = [numpy.int64(-1), numpy.int32(2), numpy.float32(0.5), numpy.float64(3), numpy.True_]
    assert [*capture(v=scalars).values.values()] == [-1, 2, 0.5, 3.0, True]


@pytest.fixture(scope="module")
def book_model():
    settings.configure(
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    )
    django.setup()

    class Writer(models.Model):
        password = models.TextField()

        class Meta:
            app_label = "library"

    class Book(models.Model):
        title = models.TextField()
        author = models.ForeignKey(Writer, models.CASCADE)

        class Meta:
            app_label = "library"

    with connection.schema_editor() as editor:
        editor.create_model(Writer)
        editor.create_model(Book)
    Book.objects.create(title="Emma", author=Writer.objects.create(password="hunter2"))
    yield Book
    connection.close()


def test_django_makes_no_query(book_model):
    joined = book_model.objects.select_related("author").get()
    partial = book_model.objects.defer("title").get()
    query = book_model.objects.filter(title="Emma")
    lazy = SimpleLazyObject(book_model.objects.get)
    with CaptureQueriesContext(connection) as queries:
        rows = capture(joined=joined, partial=partial).values
        pending = capture(query=query, lazy=lazy)
    assert len(queries) == 0
    assert rows == {
        "joined.id": 1,
        "joined.title": "Emma",
        "joined.author_id": 1,
        "joined.author.id": 1,
        "joined.author.password": "<str, redacted: name>",
        "partial.id": 1,
        "partial.author_id": 1,
        "partial.title": "<unknown, cut: not loaded>",
    }
    assert pending.values["query._result_cache"] is None
    assert pending.entries["lazy"].type_name == "SimpleLazyObject"
    list(query)
    assert capture(query=query).values["query._result_cache[0].title"] == "Emma"
    assert first_mismatch(query[0], book_model.objects.get()) is None


def test_an_expired_sqlalchemy_row_stays_expired():
    class Base(orm.DeclarativeBase):
        pass

    class Row(Base):
        __tablename__ = "rows"
        id = orm.mapped_column(sqlalchemy.Integer, primary_key=True)
        title = orm.mapped_column(sqlalchemy.Text)

    engine = sqlalchemy.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        row = Row(id=1, title="Emma")
        session.add(row)
        session.commit()
        statements = []
        sqlalchemy.event.listen(engine, "before_cursor_execute", lambda *a: statements.append(a))
        snap = capture(row=row, session=session)
        assert statements == []
        assert [snap.entries[f"row.{name}"].omitted for name in ("id", "title")] == [
            "not loaded"
        ] * 2
        assert snap.entries["session"].redacted is None
        session.refresh(row)
        assert capture(row=row).values == {"row.id": 1, "row.title": "Emma"}
    engine.dispose()
