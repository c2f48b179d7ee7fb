"""OpenTelemetry, logcli and Langfuse exports."""
