site_name: keras-noma-papr
theme: readthedocs
exclude_docs: "*.py"
hooks: [docs/site_hooks.py]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { warnings: false }
            extensions: [docs/site_hooks.py]
            filters: ["!^_", "!^(build|call|compute_output_.*|get_config|from_config)$"]
            heading_level: 1
            merge_init_into_class: true
            show_source: false
