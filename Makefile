# Each target is one call of book/build.py, which works without make too.
PYTHON ?= python3

.PHONY: setup book publish test check run page reproduce

setup book publish test check:
	@$(PYTHON) book/build.py $@ $(ARGS)

run page reproduce:
	@$(PYTHON) book/build.py $@ $(NB) $(ARGS)
