"""What the tests and benchmarks share: throwaway servers and folders of files."""
