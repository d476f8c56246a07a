"""A help desk's MCP server. It knows nothing of skillhost: `fastmcp run server.py` serves it."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import httpx
from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from pydantic import BaseModel, Field, SecretStr, field_validator

DESK_URL = os.getenv("DESK_URL", "https://api.desk.example")
DESK_TOKEN = os.environ["DESK_TOKEN"]

mcp = FastMCP("Help desk", instructions="Find, open and answer the tickets of our help desk.")


class Priority(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    URGENT = "urgent"


HOURS_TO_ANSWER = {Priority.LOW: 24, Priority.NORMAL: 8, Priority.URGENT: 1}

Status = Literal["open", "waiting", "closed"]
TicketId = Annotated[int, Field(description="The ticket's number.", ge=1)]


class Ticket(BaseModel):
    id: int
    subject: str
    requester: str
    status: Status
    priority: Priority
    opened: date


class NewTicket(BaseModel):
    subject: str = Field(min_length=3, max_length=120)
    requester: str = Field(description="The customer's email address.")
    priority: Priority = Priority.NORMAL

    @field_validator("requester")
    @classmethod
    def is_an_address(cls, text: str) -> str:
        if not re.fullmatch(r"[^@\s]+@[^@\s]+", text):
            raise ValueError("it is not an email address")
        return text.lower()


class Changes(BaseModel):
    """Only the fields that are given are changed."""

    status: Status | None = None
    priority: Priority | None = None


class Agent(BaseModel):
    kind: Literal["agent"]
    email: str


class Team(BaseModel):
    kind: Literal["team"]
    name: str


@dataclass
class Backlog:
    total: int
    by_priority: dict[str, int]
    oldest: date | None


@asynccontextmanager
async def desk() -> AsyncIterator[httpx.AsyncClient]:
    headers = {"Authorization": f"Bearer {DESK_TOKEN}"}
    async with httpx.AsyncClient(base_url=DESK_URL, headers=headers, timeout=5) as client:
        yield client


def body(response: httpx.Response) -> Any:
    if response.status_code == 404:
        raise ToolError("There is no such ticket.")
    return response.raise_for_status().json()


@mcp.tool
async def get_ticket(ticket_id: TicketId) -> Ticket:
    """Look up one ticket by its number."""
    async with desk() as client:
        return Ticket(**body(await client.get(f"/tickets/{ticket_id}")))


@mcp.tool
async def search_tickets(
    text: str = "", status: Status | None = None, limit: Annotated[int, Field(ge=1, le=50)] = 10
) -> list[Ticket]:
    """Search the tickets by their subject.

    Args:
        text: Words that the subject holds.
        status: Only tickets with this status.
        limit: How many to return at most.
    """
    query = {"q": text} | ({"status": status} if status else {})
    async with desk() as client:
        return [Ticket(**it) for it in body(await client.get("/tickets", params=query))[:limit]]


@mcp.tool
async def open_ticket(ticket: NewTicket, ctx: Context) -> Ticket:
    """Open a ticket for a customer."""
    async with desk() as client:
        opened = Ticket(**body(await client.post("/tickets", json=ticket.model_dump())))
    await ctx.info(f"opened ticket {opened.id}")
    return opened


@mcp.tool
async def update_ticket(ticket_id: TicketId, changes: Changes) -> Ticket:
    """Change a ticket's status or priority."""
    async with desk() as client:
        sent = changes.model_dump(exclude_unset=True)
        return Ticket(**body(await client.patch(f"/tickets/{ticket_id}", json=sent)))


@mcp.tool
async def assign_ticket(ticket_id: TicketId, to: Agent | Team) -> str:
    """Hand a ticket to an agent or to a team."""
    owner = to.email if isinstance(to, Agent) else f"team {to.name}"
    async with desk() as client:
        body(await client.post(f"/tickets/{ticket_id}/owner", json={"owner": owner}))
    return f"Ticket {ticket_id} is now with {owner}."


@mcp.tool(name="reply_to_ticket")
def reply(ticket_id: TicketId, message: str, internal: bool = False) -> str:
    """Answer the customer, or leave a note that only agents see."""
    response = httpx.post(
        f"{DESK_URL}/tickets/{ticket_id}/comments",
        headers={"Authorization": f"Bearer {DESK_TOKEN}"},
        json={"text": message, "internal": internal},
    )
    body(response)
    return "The note is saved." if internal else "The answer is sent."


@mcp.tool
async def close_tickets(ticket_ids: list[TicketId], ctx: Context) -> dict[str, list[int]]:
    """Close several tickets at once."""
    async with desk() as client:
        closing = [client.patch(f"/tickets/{it}", json={"status": "closed"}) for it in ticket_ids]
        responses = await asyncio.gather(*closing)
    await ctx.report_progress(len(responses), len(ticket_ids))
    closed = [it for it, got in zip(ticket_ids, responses, strict=True) if got.is_success]
    return {"closed": closed, "failed": [it for it in ticket_ids if it not in closed]}


@mcp.tool
async def summarize_backlog() -> Backlog:
    """Count the open tickets by priority."""
    async with desk() as client:
        found = body(await client.get("/tickets", params={"status": "open"}))
    tickets = [Ticket(**it) for it in found]
    oldest = min((it.opened for it in tickets), default=None)
    return Backlog(len(tickets), Counter(it.priority.value for it in tickets), oldest)


@mcp.tool
def answer_due(opened: datetime, priority: Priority, time_zone: str = "UTC") -> datetime:
    """Work out when a ticket must be answered. Only the hours from 9 to 17 on weekdays count.

    Args:
        opened: When it came in. Without an offset, this is the desk's local time.
        priority: The ticket's priority.
        time_zone: The desk's, such as Europe/Paris.
    """
    zone = ZoneInfo(time_zone)
    due = opened.astimezone(zone) if opened.tzinfo else opened.replace(tzinfo=zone)
    minutes = HOURS_TO_ANSWER[priority] * 60
    while minutes:
        minutes -= due.weekday() < 5 and 9 <= due.hour < 17
        due += timedelta(minutes=1)
    return due


@mcp.tool
async def verify_caller(ticket_id: TicketId, pin: SecretStr) -> bool:
    """Check the support PIN that a caller gives for their ticket."""
    async with desk() as client:
        sent = {"pin": pin.get_secret_value()}
        return bool(body(await client.post(f"/tickets/{ticket_id}/verify", json=sent))["valid"])


if __name__ == "__main__":
    mcp.run()
