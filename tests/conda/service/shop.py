"""A Django service with seven planted problems. FIXED names those to leave out, with commas.

Each problem is given 5% of its process's CPU time, and honest work has the rest.
The line that each finding should name ends in a comment with the problem's name.
"""

import collections
import os
import threading
import time

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import JsonResponse
from django.urls import path

settings.configure(
    ALLOWED_HOSTS=["*"], ROOT_URLCONF=__name__, SECRET_KEY="not secret",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["DATABASE"],
                           "CONN_MAX_AGE": None}})
django.setup()

FIXED = os.environ.get("FIXED", "").split(",")


class Book(models.Model):
    price = models.IntegerField()

    class Meta:
        app_label = "shop"


def query():
    total = 0
    for key in range(1, 9):
        total += Book.objects.get(pk=key).price  # query
    return total


def query_fixed():
    return sum(Book.objects.filter(pk__lt=9).values_list("price", flat=True))


DISCOUNTS = {key: 1 for key in range(0, 3000, 100)}


def exceptions():
    total = 0
    for key in range(3000):
        try:
            total += DISCOUNTS[key]  # exceptions
        except KeyError:
            pass
    return total


def exceptions_fixed():
    total = 0
    for key in range(3000):
        if key in DISCOUNTS:
            total += DISCOUNTS[key]
    return total


RECENT = collections.deque(maxlen=60)


def gc():
    RECENT.append([[key] for key in range(2500)])  # gc
    return len(RECENT[-1])


def gc_fixed():
    RECENT.append(list(range(2500)))
    return len(RECENT[-1])


def class_creation():
    total = 0
    for key in range(8):
        total += collections.namedtuple("Line", "key price tax")(key, 2, 3).price  # class_creation
    return total


Line = collections.namedtuple("Line", "key price tax")


def class_creation_fixed():
    return sum(Line(key, 2, 3).price for key in range(8))


def tax():
    from django.utils import text  # imports
    return len(text.__name__)


def imports():
    return sum(tax() for _ in range(2000))


def tax_fixed():
    return len(django.utils.text.__name__)


def imports_fixed():
    return sum(tax_fixed() for _ in range(2000))


class Item:
    def __init__(self):
        self.a = self.b = self.c = self.d = 1


KINDS = [type(f"Item{number}", (Item,), {}) for number in range(8)]
MIXED = [kind() for _ in range(400) for kind in KINDS]
ALIKE = [Item() for _ in MIXED]


def specialization():
    total = 0
    for item in ALIKE if "specialization" in FIXED else MIXED:
        total ^= item.a ^ item.b ^ item.c ^ item.d ^ item.a ^ item.b ^ item.c  # specialization
    return total


SHARE = 0.05
started = time.process_time()
spent = collections.Counter()


def is_due(step):
    return spent[step] < SHARE * (time.process_time() - started)


def run(step):
    before = time.thread_time()
    step()
    spent[step] += time.thread_time() - before


def hog():
    for number in range(500_000): number % 7  # noqa: E701  # gil


stale = threading.Event()


def reindex():
    while stale.wait():
        run(hog)
        stale.clear()


def honest_work():
    total = 0.0
    for number in range(60_000):
        total += number * 0.5
    return total


def order(request):
    for step in query, exceptions, gc, class_creation, imports, specialization:
        if step.__name__ in FIXED:
            globals().get(f"{step.__name__}_fixed", step)()
        elif is_due(step):
            run(step)
    if is_due(hog):
        stale.set()
    return JsonResponse({"total": honest_work()})


urlpatterns = [path("", order)]
application = get_wsgi_application()

if __name__ == "__main__":
    with connection.schema_editor() as editor:
        editor.create_model(Book)
    Book.objects.bulk_create(Book(price=price) for price in range(100))
elif "gil" not in FIXED:
    threading.Thread(target=reindex, name="reindexer", daemon=True).start()
