"""The models of the host project's ops. This runs in the command, and so knows them by name."""

from xdsl_bufferization.interfaces import DestinationModel, register_model

register_model("accfg.launch", DestinationModel())
