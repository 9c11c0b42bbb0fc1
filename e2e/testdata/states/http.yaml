needs: [python3]
setup: |
  mkdir /run/www; echo 'version 42' >/run/www/ready
  python3 -m http.server --bind 127.0.0.1 --directory /run/www 8099 >/dev/null 2>&1 &
  echo $! >/run/server.pid
cases:
  - name: the reply is awaited and checked
    repeats: true
    sls: |
      http://127.0.0.1:8099/ready:
        http.wait_for_successful_query: [{status: 200}, {wait_for: 20}, {request_interval: 0.05}]
      pattern:
        http.query: [{name: 'http://127.0.0.1:8099/ready'}, {match: 'version \d+'}, {match_type: pcre}]
      list:
        http.query: [{name: 'http://127.0.0.1:8099/none'}, {status: [404, 410]}, {status_type: list}]
      kill $(cat /run/server.pid): cmd.run
  - name: another body fails
    sls: |
      http://127.0.0.1:8099/ready:
        http.query: [{match: version 43}, {wait_for: 20}]
      kill $(cat /run/server.pid): cmd.run
    fails: Match text "version 43" was not found.
