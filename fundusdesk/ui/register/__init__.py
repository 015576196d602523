"""The register: find, enter, import and seat patients."""
