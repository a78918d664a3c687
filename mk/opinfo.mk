# The op reference, which a test in tests/peers keeps current.

.PHONY: docs-ops

docs-ops: $(BUILD)/opserve $(ENVS)/peers/.installed ## regenerate docs/ops.md (needs micromamba)
	OPSERVE_BIN=$(abspath $<) PYTHONPATH=api/python $(PEERS)/bin/python -m tests.peers.ops_reference
