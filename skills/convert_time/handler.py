"""Converts a time between zones, and refuses one that the clocks skip or repeat."""

from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from zoneinfo import ZoneInfo, available_timezones

from skillhost import Context, SkillError, skill


def fold(name: str) -> str:
    return name.strip().casefold().replace(" ", "_")


# Made at build time, so it costs a call nothing.
ZONES = {
    fold(name): zone
    for zone in sorted(available_timezones())
    for name in (zone, zone.rpartition("/")[2])
    # Etc/GMT+8 is eight hours behind GMT, which nobody who writes GMT+8 means.
    if name == zone or not zone.startswith("Etc/")
}


@dataclass
class Params:
    to_zones: list[str]
    time: str | None = None
    from_zone: str | None = None


@dataclass
class LocalTime:
    zone: str
    time: str
    weekday: str


@skill
def run(context: Context, params: Params) -> dict[str, list[LocalTime]]:
    moment = parse(params.time, params.from_zone) if params.time else datetime.now(UTC)
    times = (moment.astimezone(find_zone(name)) for name in params.to_zones)
    return {
        "times": [
            LocalTime(str(time.tzinfo), time.isoformat(timespec="minutes"), f"{time:%A}")
            for time in times
        ]
    }


def parse(text: str, zone_name: str | None) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise SkillError(f"Write {text!r} as a date and time, such as 2030-03-31 09:00.") from None
    if time.tzinfo:
        return time
    if not zone_name:
        raise SkillError(f"Say which zone {text} is in, with from_zone.")
    zone = find_zone(zone_name)
    first, second = (time.replace(tzinfo=zone, fold=which) for which in (0, 1))
    if first.timestamp() > second.timestamp():
        raise SkillError(f"{text} does not exist in {zone}: the clocks skip it.")
    if first.timestamp() < second.timestamp():
        choices = f"{first.isoformat()} or {second.isoformat()}"
        raise SkillError(f"{text} happens twice in {zone}. Choose {choices}.")
    return first


def find_zone(name: str) -> ZoneInfo:
    if zone := ZONES.get(fold(name)):
        return ZoneInfo(zone)
    close = get_close_matches(fold(name), ZONES, n=1, cutoff=0.85)
    hint = f"Did you mean {ZONES[close[0]]}?" if close else "Use a name such as Asia/Shanghai."
    raise SkillError(f"There is no time zone {name!r}. {hint}")
