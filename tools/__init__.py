"""Development tools: throwaway clusters, the demo, and what the tests and benchmarks share."""
