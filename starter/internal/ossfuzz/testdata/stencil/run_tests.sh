cd templates && sh tests/run.sh
