"""The benchmark's two tools in Python's FastMCP. Takes a port, or serves over stdio."""

import json
import sys

from fastmcp import FastMCP  # type: ignore[import-not-found, unused-ignore]
from pydantic import BaseModel


class Parcel(BaseModel):
    grams: int
    zone: int


class Order(BaseModel):
    number: int
    customer: str
    total: float
    labels: list[str]
    parcel: Parcel


async def add(a: int, b: int) -> str:
    """Add two integers."""
    return str(a + b)


async def echo(orders: list[Order]) -> str:
    """Return the orders."""
    return json.dumps([order.model_dump() for order in orders])


server = FastMCP("bench")
for function in (add, echo):
    server.tool(function, output_schema=None)
if len(sys.argv) > 1:
    server.run("http", False, host="127.0.0.1", port=int(sys.argv[1]), json_response=True, log_level="error")
else:
    server.run("stdio", False, log_level="error")
