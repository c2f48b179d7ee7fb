from tests.authoring.review.conftest import press, project  # noqa: F401
