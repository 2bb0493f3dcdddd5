"""The pages that hold the benchmarks' figures."""

from pathlib import Path

from tools.sandbox.processes import ROOT

PAGE = ROOT / "docs/benchmarks.md"
GATEWAY_PAGE = ROOT / "docs/gateway-benchmarks.md"
LLM_PAGE = ROOT / "docs/llm-benchmarks.md"
MANY_MODELS_PAGE = ROOT / "docs/many-models.md"


def publish(name: str, text: str, page: Path = PAGE) -> None:
    """Puts `text` between the page's `<!-- name -->` and the next `<!-- end -->`."""
    before, rest = page.read_text().split(f"<!-- {name} -->\n")
    page.write_text(f"{before}<!-- {name} -->\n{text}\n{rest[rest.index('<!-- end -->') :]}")


def table(headings: list[str], rows: list[list[str]], words: int = 1) -> str:
    """A Markdown table whose first `words` columns are aligned left."""
    rule = ["---"] * words + ["--:"] * (len(headings) - words)
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, rule, *rows])
