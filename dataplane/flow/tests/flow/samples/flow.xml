<flowController encoding-version="1.4">
  <parameterContexts>
    <parameterContext>
      <id>c1</id><name>app</name>
      <parameter><name>in</name><sensitive>false</sensitive><value>./in</value></parameter>
    </parameterContext>
  </parameterContexts>
  <rootGroup>
    <id>root</id><name>NiFi Flow</name><parameterContextId>c1</parameterContextId>
    <variable name="colour" value="red"/>
    <inputPort><id>door</id><name>Door</name><position x="1.0" y="2.0"/></inputPort>
    <processor>
      <id>log</id><name>Log</name><class>org.apache.nifi.processors.standard.LogAttribute</class>
      <schedulingStrategy>PRIMARY_NODE_ONLY</schedulingStrategy><runDurationNanos>25000000</runDurationNanos>
      <scheduledState>STOPPED</scheduledState>
      <property><name>Prefix</name><value>#{in}</value></property>
      <property><name>Unset</name></property>
      <autoTerminatedRelationship>success</autoTerminatedRelationship>
    </processor>
    <connection>
      <id>q</id><sourceId>door</sourceId><destinationId>log</destinationId><relationship/>
      <bendPoints><bendPoint x="3" y="4"/></bendPoints>
    </connection>
    <controllerService><id>s</id><name>Off</name><class>a.B</class><enabled>false</enabled></controllerService>
  </rootGroup>
  <reportingTasks/>
</flowController>
