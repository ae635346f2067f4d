"""The GitHub Action in infra/action, which runs the steps of a job under an intent."""
