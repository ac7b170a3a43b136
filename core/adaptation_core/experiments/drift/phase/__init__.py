"""Phase diagrams of transfer efficiency."""
