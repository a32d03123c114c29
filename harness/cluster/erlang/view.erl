% the node's view of its cluster
true = rabbit:is_running(),
Text = fun(Term) -> iolist_to_binary(io_lib:format("~0p", [Term])) end,
VHosts = rabbit_vhost:list_names(),
#{version => list_to_binary(rabbit_misc:version()),
  members => rabbit_nodes:list_members(),
  running => rabbit_nodes:list_running(),
  partitioned => rabbit_node_monitor:partitions(),
  alarms => [Text(Alarm) || {Alarm, _} <- rabbit_alarm:get_alarms()],
  maintenance => rabbit_maintenance:is_being_drained_local_read(node()),
  vhosts => VHosts,
  stoppedVHosts => [VHost || VHost <- VHosts, not rabbit_vhost_sup_sup:is_vhost_alive(VHost)],
  connections => length(rabbit_networking:local_connections())}
