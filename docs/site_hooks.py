"""Completes the site for MkDocs: the README as its home page, the API pages, and their order."""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    home = re.sub(r"\]\(docs/", "](", (ROOT / "README.md").read_text(encoding="utf-8"))
    files.append(File.generated(config, "index.md", content=home))
    reference = []
    for init in sorted(ROOT.glob("keras_noma_papr/*/__init__.py")):
        if (name := init.parent.name) in ("backend", "cli"):
            continue
        content = f"# {name}\n\n::: keras_noma_papr.{name}\n"
        files.append(File.generated(config, f"api/{name}.md", content=content))
        reference.append(f"api/{name}.md")
    pages = dict.fromkeys(re.findall(r"\]\(([\w-]+\.md)\)", home.partition("## Manual")[2]))
    config.nav = [{"Home": "index.md"}, *pages, {"API reference": reference}]
    return files


def on_page_markdown(markdown, page, **_):
    """Links to the repository's other files become plain text, since the site lacks those."""
    folder = ROOT if page.file.src_uri == "index.md" else ROOT / "docs"

    def replace(link):
        target = (folder / link[2]).resolve()
        return link[1] if target.exists() and not target.is_relative_to(ROOT / "docs") else link[0]

    return re.sub(r"\[([^\]]+)\]\(([^)#]+)\)", replace, markdown)


class FencedDoctests(griffe.Extension):
    """Markdown would read a docstring's `>>>` as a quotation."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            example = r"^>>> .*(?:\n.+)*"
            text = obj.docstring.value
            obj.docstring.value = re.sub(example, r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE)
