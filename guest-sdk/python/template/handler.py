from dataclasses import dataclass

from skillhost import Context, SkillError, skill


@dataclass
class Params:
    name: str


@skill
def run(context: Context, params: Params) -> dict[str, str]:
    name = params.name.strip()
    if not name:
        raise SkillError("Tell me whom to greet.")
    context.log.info(f"greeting {name}")
    return {"greeting": f"Hello, {name}!"}
