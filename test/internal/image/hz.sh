#!/bin/sh
# The contract of the official image: JAVA_OPTS is split into words and comes
# after the default configuration, so it wins; CLASSPATH adds to the jars.
set -euf
[ "$1" = start ]
exec java -Dhazelcast.config="$HAZELCAST_CONFIG" ${JAVA_OPTS-} \
	-cp "/opt/hazelcast/lib/*${CLASSPATH:+:$CLASSPATH}" lockstep.member.Main
