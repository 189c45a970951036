# PostgreSQL with plcuda and the CUDA toolkit. docs/install.md says how to run it.
# Functions are compiled on the server, so even the last stage needs the devel image.
ARG BASE=nvidia/cuda:13.0.0-devel-ubuntu24.04
ARG PG_MAJOR=16

FROM $BASE AS package
ARG PG_MAJOR
WORKDIR /plcuda
COPY . .
RUN make deb PG_CONFIG=/usr/lib/postgresql/$PG_MAJOR/bin/pg_config

FROM $BASE
ARG PG_MAJOR
COPY --from=package /plcuda/build/postgresql-$PG_MAJOR-plcuda_*.deb /tmp/plcuda.deb
# A fixed user ID keeps a volume readable by the next image.
RUN groupadd --system --gid 999 postgres \
 && useradd --system --uid 999 --gid postgres --home-dir /var/lib/postgresql postgres \
 && install -d -o postgres -g postgres /data \
 && mkdir -p /etc/postgresql-common/createcluster.d \
 && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/none.conf \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends tini /tmp/plcuda.deb \
 && rm -rf /tmp/plcuda.deb /var/lib/apt/lists/*
COPY packaging/docker/entrypoint /usr/local/bin/plcuda-entrypoint

ENV PATH=/usr/lib/postgresql/$PG_MAJOR/bin:$PATH PGDATA=/data/cluster LANG=C.UTF-8
USER 999:999
VOLUME /data
EXPOSE 5432
# PostgreSQL's fast shutdown. SIGTERM would wait for every client to leave.
STOPSIGNAL SIGINT
HEALTHCHECK CMD ["pg_isready", "--quiet"]
# As process 1, the postmaster would inherit a killed compiler and take it for a crashed backend.
ENTRYPOINT ["tini", "--", "plcuda-entrypoint"]
CMD ["postgres"]
