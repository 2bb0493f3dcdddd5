"""Prints docs/resources.md from the descriptions in crds/."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

CRDS = Path(__file__).resolve().parent.parent / "crds"
Schema = dict[str, Any]

INTRODUCTION = """\
# Resource reference

<!-- `make format` writes this page from crds/. -->

All five kinds are in `spillway.dev/v1alpha1`. `kubectl explain sws.spec` shows the same text, and
`kubectl get spillway` lists the three that you write.

A duration has a unit: `300ms`, `1.5s`, `1h30m`. A quantity is a whole number or a string: `2`, `500m`,
`"0.5"`, `3Gi`. A required field is in bold.
"""


def type_of(schema: Schema) -> str:
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "type" not in schema:
        return "quantity"
    if "additionalProperties" in schema:
        return f"map to {type_of(schema['additionalProperties'])}"
    if "items" in schema:
        return f"list of {type_of(schema['items'])}" + (
            f", at most {schema['maxItems']}" if "maxItems" in schema else ""
        )
    if any("duration(self)" in check["rule"] for check in schema.get("x-kubernetes-validations", [])):
        return "duration"
    if "maximum" in schema:
        return f"{schema['type']}, {schema['minimum']:,.10g} to {schema['maximum']:,.10g}"
    return str(schema["type"])


def rows(schema: Schema, prefix: str = "") -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        path = f"**`{prefix}{name}`**" if name in schema.get("required", []) else f"`{prefix}{name}`"
        yield f"| {path} | {type_of(field)} | {field['description']} |"
        if name != "template":  # Kubernetes documents pods.
            yield from rows(field.get("items", field), f"{prefix}{name}{'[]' if 'items' in field else ''}.")


def section(crd: Schema) -> Iterator[str]:
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    scope = "It belongs to a namespace." if crd["spec"]["scope"] == "Namespaced" else "It has no namespace."
    yield f"\n## {crd['spec']['names']['kind']}\n\n{schema['description']} {scope}"
    for name in ("spec", "status"):
        if part := schema["properties"].get(name):
            yield f"\n### `{name}`\n\n{part['description']}\n\n| Field | Type | Meaning |\n|---|---|---|"
            yield from rows(part)


def page() -> str:
    files = [
        CRDS / f"{plural}.yaml"
        for plural in (
            "inferenceservices",
            "capacitypools",
            "modelprofiles",
            "traffichistories",
            "costrecords",
        )
    ]
    return INTRODUCTION + "".join(
        f"{line}\n" for file in files for line in section(yaml.safe_load(file.read_text()))
    )


if __name__ == "__main__":
    print(page(), end="")
