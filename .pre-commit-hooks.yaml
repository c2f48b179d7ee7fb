- id: trigmine-lint
  name: trigmine lint
  description: Check trigger test fixtures and the structure of skills.
  entry: trigmine lint
  language: python
  # A change to one skill can break the fixture of another, so the whole catalog is checked.
  pass_filenames: false
  # A commit that only deletes a skill matches no file pattern, and can leave targets dangling.
  always_run: true
- id: trigmine-check
  name: trigmine check
  description: Fail for lint errors and faults in trees that the baseline does not know.
  entry: trigmine check --only lint --only trees
  language: python
  pass_filenames: false
  always_run: true
