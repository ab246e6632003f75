"""What a folder of public headers declares, as the compiler sees it."""

from __future__ import annotations

import functools
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

# A declaration in clang's syntax tree.
Node = dict[str, Any]

INCLUDE_ALL = "#include <isotop/isotop.h>\n"


def output(*command: object, env: dict[str, str] | None = None, text: str | None = None) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, check=True,
                          encoding="utf-8", env=env, input=text).stdout


def inner(node: Node, kind: str) -> list[Node]:
    return [child for child in node.get("inner", ()) if child.get("kind") == kind]


def is_ours(node: Node) -> bool:
    return bool(node.get("name", "").lower().startswith("isotop_"))


@functools.lru_cache(maxsize=None)
def syntax_tree(include: Path) -> Node:
    tree: Node = json.loads(output("clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", "-I",
                                   include, "-xc", "-", text=INCLUDE_ALL))
    return tree


def functions(include: Path) -> dict[str, Node]:
    """Those that the library must export."""
    return {node["name"]: node for node in inner(syntax_tree(include), "FunctionDecl")
            if is_ours(node) and node.get("storageClass") != "static"}


def structs(include: Path) -> dict[str, Node]:
    """With the unions, and without the opaque ones."""
    return {node["name"]: node for node in inner(syntax_tree(include), "RecordDecl")
            if is_ours(node) and node.get("completeDefinition")}


def fields(struct: Node) -> list[Node]:
    """Its members, with those of its anonymous unions and without the reserved ones."""
    return [field for holder in (struct, *inner(struct, "RecordDecl"))
            for field in inner(holder, "FieldDecl")
            if not re.fullmatch(r"reserved\w*", field.get("name", "reserved"))]


def members(struct: Node) -> list[str]:
    return [field["name"] for field in fields(struct)]


def rows(include: Path) -> dict[str, Node]:
    """The structs that start with a reading. The library allocates them, so they can grow."""
    return {name: node for name, node in structs(include).items()
            if inner(node, "FieldDecl")[0]["type"]["qualType"] == "struct isotop_reading"}


def accessors(include: Path) -> dict[str, str]:
    """The functions that return a row, each with the name of its row."""
    returned = {f"const struct {row} *": row for row in rows(include)}
    return {name: returned[result] for name, node in functions(include).items()
            if (result := node["type"]["qualType"].partition("(")[0]) in returned}


def types(include: Path) -> dict[str, str]:
    """Of each function, typedef and member, as it is spelled."""
    named = {node["name"]: node for node in inner(syntax_tree(include), "TypedefDecl")
             if is_ours(node)} | functions(include)
    for name, struct in structs(include).items():
        named |= {f"{name}.{field['name']}": field for field in fields(struct)}
    return {name: node["type"]["qualType"] for name, node in named.items()}


def constants(include: Path) -> list[str]:
    macros = output("cc", "-dM", "-E", "-I", include, "-xc", "-", text=INCLUDE_ALL)
    return re.findall(r"^#define (ISOTOP_\w+) (?!_Pragma)\S", macros, re.M) + [
        node["name"] for enum in inner(syntax_tree(include), "EnumDecl")
        for node in inner(enum, "EnumConstantDecl") if is_ours(node)]


def undocumented(include: Path) -> set[str]:
    """The functions, types and macros of which no declaration has a doc comment."""
    nodes = list(filter(is_ours, syntax_tree(include)["inner"]))
    bare = ({node["name"] for node in nodes}
            - {node["name"] for node in nodes if inner(node, "FullComment")})
    # The syntax tree has no macros.
    for header in include.glob("isotop/*.h"):
        text = re.sub(r"/\*[^*].*?\*/\n?", "", header.read_text(), flags=re.S)
        bare |= set(re.findall(r"(?<!\*/\n)^#define (ISOTOP_\w+)(?<!_DECLS)[ (]", text, re.M))
    return bare


def layouts(include: Path) -> list[str]:
    """What the compiler makes of every member and constant."""
    lines = []
    for name, node in structs(include).items():
        kind = f"{node['tagUsed']} {name}"
        lines += [f'printf("member {name}.{member} at %zu size %zu\\n", '
                  f"offsetof({kind}, {member}), sizeof((({kind} *)0)->{member}));"
                  for member in members(node)]
        # A host allocates these, so they cannot grow.
        if name not in rows(include):
            lines.append(f'printf("size {name} %zu\\n", sizeof({kind}));')
    lines += [f'printf("constant {name} %#llx\\n", (unsigned long long){name});'
              for name in constants(include)]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "layouts")
        output("cc", "-I", include, "-o", program, "-xc", "-", text="\n".join(
            ["#include <stdio.h>", INCLUDE_ALL, "int main(void) {", *lines, "}"]))
        return output(program).splitlines()
