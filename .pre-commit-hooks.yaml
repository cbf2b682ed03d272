# A deleted spec or a $ref target matches no file filter, so these always run.
- id: codegen-build
  name: codegen build
  description: Regenerate the package from the specs, and fail until it is staged.
  entry: codegen build --staged
  language: python
  pass_filenames: false
  always_run: true
- id: codegen-check
  name: codegen build --check
  description: Fail if the generated package is out of date or not staged.
  entry: codegen build --check --staged
  language: python
  pass_filenames: false
  always_run: true
- id: codegen-diff
  name: codegen diff
  description: Fail if the specs break something that the last commit allowed.
  entry: codegen diff
  language: python
  pass_filenames: false
  always_run: true
