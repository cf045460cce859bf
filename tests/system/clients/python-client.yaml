# The generator knows few media types, and leaves out the answers that have another.
content_type_overrides:
  application/openmetrics-text: text/plain
  image/png: application/octet-stream
# No formatting.
post_hooks: []
