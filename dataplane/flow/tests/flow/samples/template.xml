<?xml version="1.0" encoding="UTF-8"?>
<template encoding-version="1.3">
  <name>ship</name>
  <snippet>
    <processors>
      <id>tag</id><name>Tag</name><type>org.apache.nifi.processors.attributes.UpdateAttribute</type>
      <position><x>1.6</x><y>2</y></position>
      <config>
        <annotationData>&lt;criteria/&gt;</annotationData>
        <properties>
          <entry><key>site</key><value>#{site}</value></entry>
          <entry><key>gap</key><value> &#13;
</value></entry>
          <entry><key>unset</key></entry>
        </properties>
        <schedulingStrategy>EVENT_DRIVEN</schedulingStrategy><schedulingPeriod>9 sec</schedulingPeriod>
        <concurrentlySchedulableTaskCount>0</concurrentlySchedulableTaskCount>
      </config>
      <relationships><name>failure</name><autoTerminate>true</autoTerminate></relationships>
      <relationships><name>success</name><autoTerminate>false</autoTerminate></relationships>
    </processors>
    <remoteProcessGroups>
      <id>hub</id><targetUris>http://localhost:1/nifi, http://localhost:2/nifi</targetUris>
      <contents>
        <inputPorts><id>near</id><targetId>far</targetId><name>Logs</name><batchSettings><count>5</count></batchSettings></inputPorts>
      </contents>
    </remoteProcessGroups>
    <connections>
      <id>up</id><source><id>tag</id></source><destination><id>far</id><groupId>hub</groupId></destination>
      <selectedRelationships>success</selectedRelationships>
    </connections>
  </snippet>
</template>
