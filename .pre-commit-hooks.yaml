- id: portctl-check
  name: portctl check
  description: Find port entries that would break an ingress's release.
  entry: portctl check
  language: golang
  files: '(\.ya?ml|-state\.json)$'
  # One file's node ports can clash with another's, so check reads the whole checkout.
  pass_filenames: false
