#!/bin/bash
# Installs vmtally, and makes the files that the manual's commands take for granted. The user
# runs it once, in a checkout that also holds this folder's files and docs/examples/.
set -euo pipefail

sudo make install

sudo mkdir -p /var/lib/prometheus/node-exporter # as its Debian package does
build/reference/stock/bin/python3 -m venv --without-pip .venv
cp app.py bench.py
cp app.py program.py
cp shop.py /tmp/
printf '#!/bin/sh\nvmtally-python3 app.py && vmtally-python3 shop.py\n' >suite.sh
chmod +x suite.sh
cp suite.sh run-benchmarks

sudo vmtally stat -e vm --by script,line,detail -o run.json -- vmtally-python3 zoo.py 1000
sudo vmtally stat -e vm --by script,line,detail -o branch.json -- vmtally-python3 zoo.py 2000
mkdir results
for name in zoo main before after rare results/zoo; do
    cp run.json $name.json
done
