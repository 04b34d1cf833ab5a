"""The library's advice, in the command's own options. Nothing here imports pgmpy."""

import re

_OPTIONS = (
    "base_experience|equivalent_sample_size|experience_scale|"
    "max_iter|memory_limit|n_init|n_jobs|on_unknown|prior_type"
)
_ALSO_WORDS = "encoding|method|nodes|seed|sheet|tied|tol"  # options only before an equals sign
_KEYWORD = re.compile(
    r"(?<![\w'\"/.-])"  # not within a user's label or path
    rf"(?P<name>(?:{_OPTIONS})(?![\w'/]|\.\w)|(?:{_ALSO_WORDS})(?==))"
    r"""(?:=(?:(?P<quote>["'])(?P<text>.*?)(?P=quote)|(?P<number>[\w.+-]*\w))?)?"""
)
_CALL = re.compile(r"""read_cases\(path, (\w+=(["']).*?\2)\)""")
_TIME_LEVEL = re.compile(r"The index's second level must hold [^.]*\.")
_LATENTS = re.compile(r"(?:(?P<verb>[Ss]et) )?model\.latents")


def in_options(message: str) -> str:
    """Respell ``on_unknown="missing"`` as ``--on-unknown missing``, and so on."""
    message = _TIME_LEVEL.sub("--time needs numbers, or dates such as 2024-01-31.", message)
    message = _CALL.sub(r"\1", message)
    return _LATENTS.sub(_latent_option, _KEYWORD.sub(_option, message))


def _option(keyword: re.Match[str]) -> str:
    option, value = "--" + keyword["name"].replace("_", "-"), keyword["text"] or keyword["number"]
    if not value:
        return option
    return f'{option} "{value}"' if " " in value else f"{option} {value}"


def _latent_option(advice: re.Match[str]) -> str:
    return {"set": "use --latent", "Set": "Use --latent"}.get(advice["verb"], "--latent")
