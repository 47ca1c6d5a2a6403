# Each target is one call of book/build.py, which works without make too.
PYTHON ?= python3

.PHONY: setup book publish test check run page reproduce rekey

setup book publish test check:
	@$(PYTHON) book/build.py $@ $(ARGS)

run page reproduce rekey:
	@$(PYTHON) book/build.py $@ $(NB) $(ARGS)
