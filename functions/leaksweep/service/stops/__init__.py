"""The worker that stops instances, and the enrolment of tagged ones."""
