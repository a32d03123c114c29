<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="stoat" tests="1" failures="0" errors="1" skipped="0" time="0.01">
  <testsuite name="stoat" tests="1" failures="0" errors="1" skipped="0" time="0.01">
    <testcase name="the run" classname="stoat" time="0">
      <error message="accepts 1 arg(s), received 0" type="inconclusive">accepts 1 arg(s), received 0</error>
    </testcase>
  </testsuite>
</testsuites>
