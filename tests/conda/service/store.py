"""A FastAPI service with seven planted faults. FIXED names those to leave out, with commas.

The line that each finding should name ends in a comment with the fault's name. pg_sleep() stands
for work that is slow at the other end, whatever its caller does.
"""

import asyncio
import contextlib
import os
import random
import threading
import time

from fastapi import FastAPI
from sqlalchemy import ForeignKey, create_engine, select, text
from sqlalchemy.orm import (DeclarativeBase, Mapped, Session, mapped_column, relationship,
                            selectinload)

try:
    import asyncpg
except ImportError:
    asyncpg = None
    from psycopg_pool import AsyncConnectionPool

FIXED = os.environ["FIXED"].split(",")
DATABASE = os.environ["DATABASE"]
engine = create_engine(DATABASE.replace("postgresql:", "postgresql+psycopg:"), pool_size=20)


class Base(DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customers"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    reference: Mapped[str]
    customer_id: Mapped[int] = mapped_column(ForeignKey("customers.id"))
    customer: Mapped[Customer] = relationship()


def rank_products():
    while True:
        best = 0
        for number in range(1_000_000):
            best = max(best, number * number % 1009)  # gil_hog
        time.sleep(0.2)


async def open_pool(stack, size):
    """Returns the function that lends a connection."""
    if asyncpg:
        pool = asyncpg.create_pool(DATABASE, min_size=size, max_size=size)
        return (await stack.enter_async_context(pool)).acquire
    pool = AsyncConnectionPool(DATABASE, min_size=size, open=False, kwargs={"autocommit": True})
    return (await stack.enter_async_context(pool)).connection


async def fetch(connection, query):
    if asyncpg:
        return await connection.fetchval(query)
    cursor = await connection.execute(query)
    return (await cursor.fetchone())[0]


@contextlib.asynccontextmanager
async def lifespan(app):
    async with contextlib.AsyncExitStack() as stack:
        app.state.connect = await open_pool(stack, 24)
        app.state.connect_for_reports = await open_pool(stack, 4 if "small_pool" in FIXED else 1)
        if "gil_hog" not in FIXED:
            threading.Thread(target=rank_products, name="ranking", daemon=True).start()
        yield


app = FastAPI(lifespan=lifespan)


@app.get("/search")
def search():
    query = select(Order.id).where(Order.reference == f"order {random.randrange(1, 1000)}")
    with Session(engine) as session:
        return {"id": session.scalar(query)}  # missing_index


@app.get("/orders")
def orders():
    query = select(Order).order_by(Order.id).limit(50)
    if "query_in_loop" in FIXED:
        query = query.options(selectinload(Order.customer))
    with Session(engine) as session:
        names = []
        for order in session.scalars(query):
            names.append(order.customer.name)  # query_in_loop
        return names


@app.get("/customer")
async def customer():
    async with app.state.connect() as connection:
        return await fetch(connection, "select name from customers where id = 7")


@app.get("/stock")
async def stock():
    query = "select 12 from pg_sleep(0.02)"
    if "blocking_call" in FIXED:
        async with app.state.connect() as connection:
            return await fetch(connection, query)
    with engine.connect() as connection:
        return connection.scalar(text(query))  # blocking_call


async def quote(carrier):
    async with app.state.connect() as connection:
        return await fetch(connection, f"select {len(carrier)} from pg_sleep(0.04)")


@app.get("/shipping")
async def shipping():
    if "awaits_in_sequence" in FIXED:
        return min(await asyncio.gather(quote("post"), quote("courier"), quote("freight")))
    post = await quote("post")  # awaits_in_sequence
    courier = await quote("courier")
    freight = await quote("freight")
    return min(post, courier, freight)


@app.get("/report")
async def report():
    async with app.state.connect_for_reports() as connection:  # small_pool
        return await fetch(connection, "select 3 from pg_sleep(0.03)")


rates, rates_lock = {}, threading.Lock()


def fetch_rate():
    with engine.connect() as connection:
        return connection.scalar(text("select 2 from pg_sleep(0.03)"))


@app.get("/rate")
def rate():
    if "contended_lock" in FIXED:
        rates["EUR"] = fetch_rate()
        return rates
    with rates_lock:  # contended_lock
        rates["EUR"] = fetch_rate()
    return rates
